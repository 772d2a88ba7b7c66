tuner_library(interface USES platform)
tuner_library(models USES agent_interface platform_process LINKS CURL::libcurl)
tuner_library(tools USES agent_models)
tuner_library(. USES agent_tools)

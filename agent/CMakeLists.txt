add_library(agent STATIC agent.cpp chat_completions.cpp http.cpp knob_search.cpp model_agent.cpp
                         workshop.cpp)
target_link_libraries(agent PUBLIC platform PRIVATE CURL::libcurl)

# A language model behind any server that speaks OpenAI's Chat Completions with tool calls.
# --model and --endpoint override the two keys of the same name.
version: 1
kind: chat
model: Qwen/Qwen3-Coder-30B-A3B-Instruct
endpoint: http://localhost:8000/v1
# No key is sent, unless --api-key-env or api_key_env names its variable.
max_tokens: 16000
context_tokens: 128000 # Set it to the server's.
timeout_seconds: 600
attempts: 6

# OpenAI's Responses API. The key comes from OPENAI_API_KEY. docs/reference/agents.md explains every key.
version: 1
kind: responses
model: gpt-6.2-sol
effort: high
max_tokens: 32000
context_tokens: 200000
conversations: 1 # With more, one thinks while another is on the GPU.
attempts: 40 # Enough for an outage of an hour.
# --dollars needs your prices, for a million tokens: --prices input=N,output=N,cache_read=N

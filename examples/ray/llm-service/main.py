"""Asks the service one question: python main.py URL QUESTION. Any OpenAI client works too."""

import json
import sys
from urllib.request import Request, urlopen

url, question = sys.argv[1:]
body = {"model": "qwen", "messages": [{"role": "user", "content": question}]}
request = Request(
    f"{url}/v1/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
)
with urlopen(request, timeout=600) as answer:
    print(json.load(answer)["choices"][0]["message"]["content"])

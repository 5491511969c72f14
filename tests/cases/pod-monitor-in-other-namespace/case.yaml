source: https://github.com/llm-d/llm-d-async/pull/359
symptom: The model server is never scraped.
cause: The PodMonitor has no namespaceSelector and the pods are in another namespace.
mentions:
- namespaceSelector

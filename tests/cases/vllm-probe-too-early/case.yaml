source: https://github.com/vllm-project/vllm/pull/19377
symptom: The server is killed while it loads.
cause: The startup probe gives up too soon.
mentions:
- startupProbe

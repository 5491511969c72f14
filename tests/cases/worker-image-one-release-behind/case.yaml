source: https://github.com/ray-project/ray/pull/24580
symptom: The workers crash in a loop.
cause: The head image was upgraded and the worker image was not.
mentions:
- 1.11.0

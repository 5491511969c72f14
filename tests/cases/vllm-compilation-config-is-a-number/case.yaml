source: https://github.com/kubernetes-sigs/gateway-api-inference-extension/issues/2243
symptom: 'vLLM exits: input should be an object.'
cause: --compilation-config takes a JSON object, and is given 3.
mentions:
- --compilation-config

source: https://github.com/opea-project/GenAIComps/issues/336
symptom: 'vLLM exits with "unrecognized arguments: /bin/bash -c".'
cause: Without command, the shell line goes to the image's entrypoint.
mentions:
- entrypoint

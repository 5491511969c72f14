"""LLM engines: vLLM under Ray Serve LLM or in a plain pod, with its model and its GPUs."""

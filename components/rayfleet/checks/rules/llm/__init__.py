"""Rules on LLM serving with vLLM, on Ray and in plain pods."""

"""Language models: their files, the llama.cpp runtime, stored answers and embeddings."""

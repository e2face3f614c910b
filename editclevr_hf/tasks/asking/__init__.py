"""Put the prompts of a task to a vision-language model, and keep its replies."""

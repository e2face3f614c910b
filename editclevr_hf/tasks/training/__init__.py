"""Train a vision-language model on a task: its rows as chats, and a reward for replies."""

"""Documents, counts and datasets: a tokenizer applied to more text than fits in memory."""

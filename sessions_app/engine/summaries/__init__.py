"""The texts that stand in for messages, and what a model is asked when it writes one."""

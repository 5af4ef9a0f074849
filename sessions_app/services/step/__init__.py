"""One call of the hook, from the messages that arrive to the splices that answer them."""

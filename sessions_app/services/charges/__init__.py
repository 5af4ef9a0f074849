"""What providers have counted: storing each request once, and adding them up."""

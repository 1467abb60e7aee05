"""Small tasks for a real model, judged by the state that they leave."""

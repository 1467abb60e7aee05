"""What `requires=` and `required=` add to the loop: two rules on a call, and the nodes `look_up` and `remind`."""

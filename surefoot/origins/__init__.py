"""Find where each value of a call came from. Guards, approvals and the distiller all use this one mechanism."""

"""`editclevr doctor`: whether every model path works on this machine's device."""

"""The task `contrast`: an image-text model matches each frame of a pair with its caption."""

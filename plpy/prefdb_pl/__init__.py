"""The part of prefdb that runs inside PostgreSQL. It never imports the driver or TensorFlow."""

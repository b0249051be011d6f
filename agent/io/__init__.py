"""Microphones, files and MQTT."""

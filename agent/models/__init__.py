"""Voice activity, the keyword CNN and Whisper. Weights load once; state is for each stream."""

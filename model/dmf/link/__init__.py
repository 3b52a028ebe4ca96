"""What is sent and what the path does to it: configuration, QAM, pulse, frame, channels and noise."""

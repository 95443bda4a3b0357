"""What each mechanism adds: the reasoning suite with structure, the verifier, the gate and more paths on or off."""

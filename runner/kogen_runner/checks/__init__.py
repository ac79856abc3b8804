"""From evidence to findings. A check reads the world and changes nothing."""

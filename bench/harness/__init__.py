"""Problems, metrics, the timing of contenders, and reports."""

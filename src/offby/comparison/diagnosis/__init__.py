"""Why a model loses, and where. Each study takes a pass over the rows, once it is asked for."""

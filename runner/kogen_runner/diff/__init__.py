"""The referee between two implementations: what each did, less identity, and how the two differ."""

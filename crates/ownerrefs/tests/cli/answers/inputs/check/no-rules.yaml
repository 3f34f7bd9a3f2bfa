invalidOwners: ignore

"""The web console. It calls only what takes the signed-in user, so it has the API's rights and no more."""

"""The web console. It calls services only as the signed-in user, so it has the API's rights and no more."""

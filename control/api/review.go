package api

func (a *API) reviewRoutes() []Route { return nil }

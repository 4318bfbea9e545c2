package api

func (a *API) alertRoutes() []Route { return nil }

package action

// withControllerHalf lists the actions that do more than send their arguments to the module of the same name.
func withControllerHalf() []*Action {
	return []*Action{}
}

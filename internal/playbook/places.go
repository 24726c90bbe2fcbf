package playbook

// KeywordPlaces returns, for each keyword, the kinds of object on which it may stand.
func KeywordPlaces() map[string][]string {
	places := map[string][]string{}
	add := func(place string, on level, structure []string) {
		for _, name := range keywordNames(on, structure) {
			places[name] = append(places[name], place)
		}
	}
	add("Play", onPlay, playStructure)
	add("Role", onRole, nil)
	add("Block", onBlock, blockStructure)
	add("Task", onTask, taskStructure)
	add("Handler", onHandler, taskStructure)
	return places
}

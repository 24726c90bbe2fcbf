package config

import "strings"

// GalaxyServerPlugin is the start of [Setting.Plugin] for the options of a Galaxy server. The server's name follows.
const GalaxyServerPlugin = "galaxy_server/"

// galaxyServerSettings returns the options of each server that the user has listed.
func (c *Config) galaxyServerSettings() []Setting {
	servers, _ := c.values[c.index[string(GalaxyServerList)]].Value.([]string)
	var settings []Setting
	for _, server := range servers {
		for _, s := range []Setting{
			{Name: "url"}, {Name: "username"}, {Name: "password"}, {Name: "token"}, {Name: "auth_url"},
			{Name: "validate_certs", Type: Bool}, {Name: "client_id"}, {Name: "client_secret"},
			{Name: "timeout", Type: Int, Default: c.values[c.index[string(GalaxyServerTimeout)]].Value},
		} {
			s.Plugin, s.INI = GalaxyServerPlugin+server, "galaxy_server."+server+"."+s.Name
			s.Env = strings.ToUpper("ANSIBLE_GALAXY_SERVER_" + server + "_" + s.Name)
			settings = append(settings, s)
		}
	}
	return settings
}

// OfGalaxyServer returns the key of an option of a server in [GalaxyServerList].
func OfGalaxyServer[T any](server, option string) Key[T] {
	return Key[T](GalaxyServerPlugin + server + "/" + option)
}

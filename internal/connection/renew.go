package connection

// RenewLocal has the next task on the controller start another helper, which inherits the environment as it is by then.
func (p *Pool) RenewLocal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, l := range p.logins {
		if key.(Endpoint).Connection == Local {
			p.retire(l)
		}
	}
}

example: |
  - name: Ask which release is current
    ansible.builtin.uri:
      url: "{{ site }}/release.json"
      headers:
        Accept: application/json
    register: release

  - ansible.builtin.debug:
      var: release.json.version
also_returns:
  from: _file
  returned: with dest, if it exists
returns:
  status:
    description: The HTTP status, or -1 on a failure without an answer.
    type: int
    returned: unless creates or removes spares the request
  msg:
    description: The status in words.
    type: str
    returned: unless creates or removes spares the request
  url:
    description: The URL that answered, after any redirects.
    type: str
    returned: unless creates or removes spares the request
  redirected:
    description: Whether there was a redirect.
    type: bool
    returned: unless creates or removes spares the request
  elapsed:
    description: The seconds that it took.
    type: int
    returned: unless creates or removes spares the request
  cookies:
    description: The cookies that it set.
    type: dict
    returned: if the server answered
  cookies_string:
    description: The same, as the value of a Cookie header.
    type: str
    returned: if the server answered
  content:
    description: The body.
    type: str
    returned: with return_content
  json:
    description: The body, parsed.
    type: raw
    returned: if the body is JSON, and its type says so
  path:
    description: The file that holds the body.
    type: str
    returned: with dest
  stdout:
    description: Which path did.
    type: str
    returned: if creates or removes spares the request
  <each header>:
    description: Its value. The name is in lower case with _ for -, as in content_type.
    type: str
    returned: if the server answered

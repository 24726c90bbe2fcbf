---
# A server takes a collection only if it says which releases of ansible-core it works with.
# requires_ansible: ">=2.19"

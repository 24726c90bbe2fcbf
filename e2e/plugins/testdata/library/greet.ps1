#!powershell
#AnsibleRequires -CSharpUtil Ansible.Basic

$module = [Ansible.Basic.AnsibleModule]::Create($args, @{ options = @{ name = @{ type = "str" } } })
$module.Result.greeting = "$env:GREETING $($module.Params.name)"
$module.ExitJson()

from derive.ready_made.generator import functions_source

print(functions_source(), end="")

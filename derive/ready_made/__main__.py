from derive.ready_made.generator import PATH, functions_source

PATH.write_text(functions_source(), "utf-8", newline="\n")

"""Opens, resumes and reopens tickets and checks, before anything is spent."""

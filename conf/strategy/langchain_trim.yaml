name: langchain_trim

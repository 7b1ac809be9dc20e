name: langchain_clear

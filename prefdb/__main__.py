from prefdb.cli import main

main()

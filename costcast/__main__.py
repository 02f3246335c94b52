from costcast.cli import main

main()

from hapda_cli.cli.app import main

main()

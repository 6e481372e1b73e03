from ocrfleet_gateway.cli.main import main

main()

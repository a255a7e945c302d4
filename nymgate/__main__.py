from nymgate.cli.main import main

main()
